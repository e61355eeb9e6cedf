import pytest


@pytest.mark.occasional
@pytest.mark.platforms("web")
async def test_a_machine_without_a_sandbox_says_so_and_still_joins(chat, machine, tmp_path):
    (broken := tmp_path / "bwrap").write_text("#!/bin/sh\necho No namespaces >&2; exit 1\n")
    broken.chmod(0o755)
    laptop = await machine("laptop", join=False)
    laptop.environ["PATH"] = f"{tmp_path}:{laptop.environ['PATH']}"
    await laptop.join(wait=False)
    await laptop.printed("every turn that needs one will be refused")
    await laptop.printed("No namespaces")
    await laptop.printed("Joined as")
