import pytest
from praatio import textgrid
from pympi import Eaf

from streamdiar import Diarization, Turn

NAME = 'Ana "María" <b>&'
RESULT = Diarization((Turn(0.5, 4.25, NAME), Turn(3.5, 6, "Bo"), Turn(6, 7.125, "Bo")), 9)


def praat_tiers(path):
    grid = textgrid.openTextgrid(str(path), includeEmptyIntervals=False, reportingMode="error")
    return {tier.name: [tuple(entry) for entry in tier.entries] for tier in grid.tiers}


def elan_tiers(path):
    document = Eaf(str(path))
    tiers = {name: document.get_annotation_data_for_tier(name) for name in document.get_tier_names()}
    return {name: [(start / 1000, end / 1000, text) for start, end, text in own] for name, own in tiers.items()}


@pytest.fixture(params=[("a.TextGrid", praat_tiers), ("a.eaf", elan_tiers)], ids=["praatio", "pympi"])
def read_back(request, tmp_path):
    def read_back(result):
        name, read = request.param
        result.save(tmp_path / name)
        return read(tmp_path / name)

    return read_back


def test_each_speaker_has_a_tier_of_turns(read_back):
    assert read_back(RESULT) == {NAME: [(0.5, 4.25, NAME)], "Bo": [(3.5, 6, "Bo"), (6, 7.125, "Bo")]}


def test_a_tier_of_words_has_no_overlap_and_no_interval_without_length(read_back):
    spans = [(1, 1, "Oh\0"), (2, 3, '"Yes"\n<now>'), (2.5, 3.25, "then"), (6, 7, "No")]
    transcript = RESULT.label({"start": start, "end": end, "text": text} for start, end, text in spans)
    assert read_back(transcript) == {NAME: [(1, 1.001, "Oh"), (2, 3.25, '"Yes" <now> then')], "Bo": [(6, 7, "No")]}


def test_a_silent_recording_gives_a_file_that_opens(read_back):
    assert not any(read_back(Diarization((), 0)).values())


def test_a_textgrids_intervals_cover_the_whole_recording(tmp_path):
    RESULT.save(tmp_path / "a.textgrid")
    tier = textgrid.openTextgrid(str(tmp_path / "a.textgrid"), includeEmptyIntervals=True).getTier("Bo")
    assert [(entry.start, entry.end) for entry in tier.entries] == [(0, 3.5), (3.5, 6), (6, 7.125), (7.125, 9)]


@pytest.mark.parametrize(
    ("name", "kind"), [("María & Bo 100%.WAV", "audio/x-wav"), ("a%20b.mp3", "audio/*"), ("a.avi", "video/*")]
)
def test_elan_is_told_of_the_recording_with_no_escapes_and_by_its_own_types(tmp_path, name, kind):
    Diarization((), 1, audio=tmp_path / name).save(tmp_path / "a.eaf")
    url = f"file:///{(tmp_path / name).as_posix().lstrip('/')}"
    [media] = Eaf(str(tmp_path / "a.eaf")).media_descriptors
    assert media == {"MEDIA_URL": url, "RELATIVE_MEDIA_URL": f"./{name}", "MIME_TYPE": kind}
