import gzip

from tests.streaming.stages.test_functions import total, words

AWKWARD = "<img src=x onerror=document.title='ran'>$a$ &amp;"


def test_functions_with_a_combiner(wb, root):
    wb.fs.write_bytes(f"{root}/in", b"a b a\nc\nb\n")
    trace = wb.trace(words, total, combiner=total, input=f"{root}/in", reducers=2)
    assert trace.splits == [["a b a"], ["c", "b"]]
    assert trace.mapped[0] == [("'a'", "1"), ("'b'", "1"), ("'a'", "1")]
    assert trace.combined[0] == [("'a'", "2"), ("'b'", "1")]
    assert trace.shuffled == [[("'a'", "2"), ("'c'", "1")], [("'b'", "1"), ("'b'", "1")]]
    assert trace.output == [["a\t2", "c\t1"], ["b\t2"]]
    assert "'b' → [1, 1]" in str(trace)


def test_commands_on_the_start_of_a_compressed_file(local):
    local.fs.write_bytes("/in.gz", gzip.compress(b"x\tb\t1\nx\ta\t2\nx\tb\t3\n" * 1000))
    trace = local.trace("cut -f2,3", "wc -l", input="/in.gz", sample=3)
    assert trace.shuffled == [[("a", "2"), ("b", "1"), ("b", "3")]]
    assert trace.output == [["3\t"]]


def test_a_map_only_job_with_a_side_file_from_the_file_system(local):
    local.fs.write_bytes("/in", b"a\n")
    local.fs.write_bytes("/side.txt", b"b\tc\n")
    trace = local.trace("cat - side.txt", input="/in", reducers=0, mappers=1, files=["hdfs:///side.txt"])
    assert trace.output == [["a\t", "b\tc"]]
    assert "Shuffle" not in str(trace)


def test_text_stays_text_in_the_page(local, page):
    local.fs.write_bytes("/in", f"{AWKWARD}\n".encode() * 2)
    job = {"mapper": lambda line: (line, 1), "reducer": lambda key, values: (key, len(values)), "input": "/in"}
    for shown in local.trace(**job), local.check_job(**job, combiner=total), local.stream(**job, name=AWKWARD):
        page.set_content(shown._repr_html_())
        assert AWKWARD in page.inner_text("body")
        assert page.locator("img").count() == 0
