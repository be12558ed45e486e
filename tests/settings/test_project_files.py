import pytest

from dqops.settings import load_settings
from dqops.settings.yaml_file import FileError, YamlFile

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


def settings_from(tmp_path, content):
    (tmp_path / "dqops.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
    return load_settings(tmp_path)


def test_an_empty_folder_and_an_empty_file_give_the_same_defaults(tmp_path):
    assert load_settings(tmp_path).model_dump() == settings_from(tmp_path, "# nothing yet\n").model_dump()


@pytest.mark.parametrize(
    ("content", "error"),
    [
        ("language: en\nwacth: [a]", "dqops.yaml:2: wacth: unknown key; did you mean watch?"),
        ("checks:\n  mart_source_coverge: false", "did you mean mart_source_coverage?"),
        ("checks:\n  mart_source_coverage:\n    warn_below: 60", ":3: checks.mart_source_coverage.warn_below"),
        ("language: fr", "'en' or 'es'"),
        ("schedule: {cron: nightly}", "not a cron expression"),
        ("schedule: {timezone: Mars/Olympus}", "not a time zone"),
        ("watch: [a]\nwatch: [b]", ":2: watch is given twice"),
        ("watch: [a\nlanguage: en", "dqops.yaml:2:"),
        ("- a", "must be a mapping"),
        ("watch: [año]".encode("cp1252"), "not UTF-8"),
        ("[" * 100 + "]" * 100, "past the limit"),
        ("[" * 100_000, "dqops.yaml:1:"),
        (BOMB, "past the limit"),
        ("a: &a [*a]", "past the limit"),
        ("#" * 6_000_000, "larger than the limit"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_errors_name_file_line_and_cause(tmp_path, content, error):
    with pytest.raises(FileError) as raised:
        settings_from(tmp_path, content)
    assert error in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    assert settings_from(tmp_path, "language: es\r\nwatch: [año]\r\n".encode(encoding)).watch == ("año",)


@pytest.mark.parametrize("off", ["false", "off", "{enabled: false}"])
def test_a_check_can_be_switched_off(tmp_path, off):
    checks = settings_from(tmp_path, f"checks:\n  mart_missing: {off}").checks
    assert not checks.enabled("mart_missing")
    assert checks.enabled("mart_built_empty")


def test_plain_scalars_stay_as_typed_and_merges_can_be_overridden(tmp_path):
    path = tmp_path / "a.yaml"
    path.write_text("a: &a {v: [no, 01, 2024-01-01, 1:30, 7, 1.5, true, ~], w: 1}\nb: &b {<<: *a, w: 2}\nc: {<<: *b}")
    assert YamlFile.read(path).data["c"] == {"v": ["no", "01", "2024-01-01", "1:30", 7, 1.5, True, None], "w": 2}
