import pytest

from reviewfit.text.sentences import sentences_of


@pytest.mark.parametrize(
    "sentences",
    [
        ["Fine view.", " ", "Rude staff!!", " ", "why?"],
        ['He said "never."', " ", "We left"],
        ["Mr. Lee paid $3.50, e.g. for tea at example.com."],
        ["It was dirty.", "", "The bed broke"],
        ["A title", "\n", "A line that was\nwrapped", "<br /><br />", "The end"],
        ["很难吃！", "", "送得快。"],
        ["太慢了。,", "", "饭菜全凉了！!", "", "不会再点"],
        ["재미없다..", "", "최악"],
    ],
)
def test_sentences_are_cut_as_they_were_written(sentences):
    assert sentences_of("".join(sentences)) == sentences[::2]


def test_a_long_run_of_stops_is_one_sentence():
    """A look behind without a limit would take minutes."""
    assert sentences_of("so" + "." * 100_000) == ["so" + "." * 100_000]
