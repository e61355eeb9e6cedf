import pytest


@pytest.fixture
def teach(chat):
    """Saves a skill in the bot's folder of skills. Its description and body end in `version`."""
    chat.settings["skills"] = ["./skills"]
    (top := chat.gateway.config.with_name("skills")).mkdir()

    def teach(name, version="one", header="", body="", files=None):
        fields = f"name: {name}\ndescription: About-{name}-{version}\n{header}"
        main = f"---\n{fields}---\nBody-{name}-{version} {body}\n"
        for path, text in {"SKILL.md": main, **(files or {})}.items():
            (file := top / name / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
            file.chmod(0o755 if text.startswith("#!") else 0o644)

    return teach
