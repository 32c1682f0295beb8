def test_r_lives_when_it_prints_text_that_is_not_utf8(bench):
    bench.send(r=r'town <- "Malm\xf6"')
    for code in ("cat(town)", "message(town)", "write.csv(town, quote = FALSE)"):
        assert "Malm<f6>" in bench.send(r=code).text


def test_a_traceback_counts_a_librarys_frames(bench):
    text = bench.send(python="import json\ndef load(): json.loads('{')\nload()").text
    assert "in load" in text and "[... 2 library frames left out ...]" in text
    assert "in raw_decode" in text and "JSONDecodeError: Expecting" in text
