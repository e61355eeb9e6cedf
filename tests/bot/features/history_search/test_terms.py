"""Which queries find which texts."""

import unicodedata

import pytest

from bot.features.history_search import terms


def finds(query, text):
    sought = terms.in_query(query)
    return bool(sought) and {*sought} <= {term.text for term in terms.in_text(text)}


@pytest.mark.parametrize(
    ("text", "found_by", "missed_by"),
    [
        ("我们决定迁移数据库。", "库|迁移|数据库|迁移数据库|決定 數據庫", "库存|据数|移迁"),
        ("用Redis做缓存v2版本", "redis|用 Redis|redis做缓存|缓存|v2|ＲＥＤＩＳ", "red|存版"),
        ("好，的", "好|的", "好的"),
        ("サーバーを再起動しました", "サーバー|再起動|ｻｰﾊﾞｰ|しました", "サーパー"),
        ("데이터베이스를 옮겼다", "데이터베이스|옮겼다", "데이타"),
        ("ย้ายฐานข้อมูลแล้ว", "ข้อมูล", "ขอมูล"),
        ("Café Straße, Łódź: ПРИВЕТ", "cafe|CAFÉ|strasse|lodz|привет", "caf"),
        ("bugs caches queries classes cookie", "bug|cache|query|class|cookies", "clas|cash"),
        ("status boxes CPUs cause APIs", "statuses|box|cpu|causes|api", "state"),
        ("`retry_upload()` in src/foo.py", "retry_upload|upload|foo.py|src/foo.py", "upload_retry"),
        ("ERR-42, then ERR-7 in 43 files", "ERR-42|err 42|#42", "ERR-43|ERR-4|ERR-420"),
        ("getUserName on GitHub", "getusername|GETUSERNAME|user name|github", "getuser"),
        ("github postgresql", "GitHub|PostgreSQL", "hub"),
        ("near and far", "\"near\" AND far*|NEAR(far)|-far|'near' & !far:*", "near OR far|*|\"|'"),
    ],
)
def test_a_text_is_found_by_its_words_however_they_are_typed(text, found_by, missed_by):
    for form in ("NFC", "NFD"):
        saved = unicodedata.normalize(form, text)
        assert [query for query in found_by.split("|") if not finds(query, saved)] == []
        assert [query for query in missed_by.split("|") if finds(query, saved)] == []
