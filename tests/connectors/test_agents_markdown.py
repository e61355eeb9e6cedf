"""What agents write, as our parser reads it and as Slack's and Lark's own parsers then do."""

import re
from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from connectors.lark import markup as lark
from connectors.markdown import literal, markdown_parser
from connectors.slack import answer as slack
from connectors.web.render import to_html

COMMONMARK = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
FREE_URL = re.compile(r"(?<![^\s(])https://[\w./]+(?<!\.)(?=[.,)]*(?:\s|</p>))", re.ASCII)


def on_a_platform(markdown):
    """It reads CommonMark, and finds a URL only where that stands free."""
    page = COMMONMARK.render(markdown).replace("<p>", "<p> ")
    return FREE_URL.sub(r'<a href="\g<0>">\g<0></a>', page).replace("<p> ", "<p>")


READERS = {
    "parser": markdown_parser().render,
    "web": lambda text: re.sub(' target="_blank" rel="[^"]*"', "", to_html(text)),
    "slack": lambda text: on_a_platform("".join(block["text"] for block in slack.blocks(text))),
    "lark": lambda text: on_a_platform(lark.markdown(text)),
}
for_each_reader = pytest.mark.parametrize("read", READERS.values(), ids=READERS)


def without_code(page):
    return re.sub("</?code>", "", page)


@for_each_reader
@pytest.mark.parametrize(
    "text",
    [
        "pkg/__init__.py",
        "the __init__ and __FILE__ of a.__class__.__name__",
        "src/__tests__/a_b_.py and lib/_internal_/x and _a_.py",
        "src/**/*.py and lib/**/*.js",
        "*.py and src/*",
        "**/*.py, **/node_modules/** and test_*.py, *.test.*",
        "删除*.py和*.js文件",
        "f(*args, **kwargs)，传入*args和**kwargs，",
        "handlers[name](request), self.steps[0]() and []() { }",
        "2*3*4 = x**2 + y**2",
        r"C:\Users\me\.config\_old\*.ini",
        r"C:\Program Files\.tool and \\server\share and src\__init__.py",
        r"D:\项目\_build",
    ],
)
def test_paths_globs_and_names_are_intact(read, text):
    assert without_code(read(text)) == f"<p>{text}</p>\n"
    assert without_code(read(f"**see {text} too**")) == f"<p><strong>see {text} too</strong></p>\n"


@for_each_reader
@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**命令：**make test", "<strong>命令：</strong>maketest"),
        ("**命令:**make **Note:**x", "<strong>命令:</strong>make<strong>Note:</strong>x"),
        ("他说**“好”**就走了", "他说<strong>“好”</strong>就走了"),
        ("run**「测试」**now", "run<strong>「测试」</strong>now"),
        ("*注意：*这里_（甲）_乙", "<em>注意：</em>这里<em>（甲）</em>乙"),
        ("是~~「旧的」~~新的", "是<s>「旧的」</s>新的"),
        ("***重点：***是", "<em><strong>重点：</strong></em>是"),
        ("**강조(a)**는", "<strong>강조(a)</strong>는"),
        ("用**`make`**构建", "用<strong>make</strong>构建"),
        ("改**pkg/__init__.py**吧", "改<strong>pkg/__init__.py</strong>吧"),
        (
            "**src/** **/help** **.env**",
            "<strong>src/</strong><strong>/help</strong><strong>.env</strong>",
        ),
        ("*yes*/*no* _it_ __a b__", "<em>yes</em>/<em>no</em><em>it</em><strong>ab</strong>"),
        (r"2**(a)**b \*\*注意：\*\*这", "2**(a)**b**注意：**这"),
    ],
)
def test_emphasis_is_as_meant(read, text, html):
    assert without_code(read(text)).replace(" ", "") == f"<p>{html}</p>\n"


@for_each_reader
@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("[the handler](/srv/app/views.py:42)", "the handler (<code>/srv/app/views.py:42</code>)"),
        ("[it](views.py:42)", "it (<code>views.py:42</code>)"),
        ("[`a.py`](src/a.py:3)", "<code>src/a.py:3</code>"),
        ("[__init__.py:3](./p/__init__.py:3)", "<code>./p/__init__.py:3</code>"),
        ("[a.py](file:///my%20app/a.py#L42)", "<code>/my app/a.py#L42</code>"),
        ("<file:///C:/app/a.py>", "<code>C:/app/a.py</code>"),
        (r"[it](C:\app\_b\.env)", r"it (<code>C:\app\_b\.env</code>)"),
        ("[it](<文档/a b.md>)", "it (<code>文档/a b.md</code>)"),
        ("[it][1]\n\n[1]: a.py", "it (<code>a.py</code>)"),
        ("![chart](out/a.png)", "chart (<code>out/a.png</code>)"),
        ("![](out/a.png)", "<code>out/a.png</code>"),
        ("[above](#setup) [here](#L4)", "above here (<code>#L4</code>)"),
        ("` [it](a)", "` it (<code>a</code>)"),
        ("<std::string>", "&lt;std::string&gt;"),
    ],
)
def test_a_link_to_a_file_is_its_path_as_code(read, text, html):
    assert read(text) == f"<p>{html}</p>\n"


@for_each_reader
@pytest.mark.parametrize(
    "url",
    [
        "https://example.com/a",
        "https://example.com/Foo_(bar)",
        "https://example.com/pkg/__init__.py",
        "https://example.com/pkg/__pycache__",
        "https://example.com/a?b[]=1&c=*x*y",
        "https://example.com/wiki/中文",
    ],
)
@pytest.mark.parametrize(
    "sentence", ["{}", "See {}.", "({})", "见{}，然后", "（{}）。", "**{}**：好"]
)
def test_a_bare_url_is_one_whole_link(read, url, sentence):
    link = f'<a href="{escape(COMMONMARK.normalizeLink(url))}">{escape(url)}</a>'
    expected = COMMONMARK.render(sentence).format(link)
    assert read(sentence.format(url)) == expected


@for_each_reader
@pytest.mark.parametrize(
    "shape",
    [
        "# {} #",
        "{}\n    - a",
        "{}\n===",
        "- a\n  - b\n    {}",
        "> 1. {}\nb",
        "|a|b|\n|-|-|\n|\\|{0}|{0}|",
    ],
)
def test_the_blocks_around_a_repair_are_kept(read, shape):
    page = read(shape.format("[it](a/__b__)")).replace("<br />", "")
    assert page == COMMONMARK.render(shape.format("it (`a/__b__`)"))


@for_each_reader
@settings(deadline=None, derandomize=True, database=None, max_examples=150)
@given(st.lists(st.sampled_from([*"\\*_`[]()~./a中：", "C:", "__a__", " b"]), max_size=12))
def test_escaped_text_reads_as_it_was(read, pieces):
    text = f"={''.join(pieces)}"
    assert without_code(read(literal(text))) == f"<p>{text}</p>\n"


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        ("Run:\n```sh\nmake\n```\nDone.", "Run:\n\n```sh\nmake\n```\n\nDone."),
        ("1. a\n   ```\n   if x:\n     y\n   ```\n2. b", "1. a\n\n```\nif x:\n  y\n```\n\n2. b"),
        (
            "- a\n    - b\n      ~~~\n      x\n      ~~~\n      c\n    - d\n- e\n    - f",
            "- a\n    - b\n\n```\nx\n```\n\nc\n- d\n- e\n    - f",
        ),
        ("1. ```\n   x\n   ```", "1.\n\n```\nx\n```"),
        ("> a\n> ```\n> <b>\n> ```\n> c", "> a\n\n```\n<b>\n```\n\n> c"),
    ],
)
def test_on_lark_a_code_block_stands_at_the_margin_between_blank_lines(text, sent):
    assert lark.markdown(text) == sent
