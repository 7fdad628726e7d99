from workbench.streaming.display import job_html, job_text


def test_a_job_shows_its_rows_counters_skew_and_command(local, page):
    local.fs.write_bytes("/in", b"a\t1\n" * 9 + b"b\t2\n")
    reducer = "sh -c 'echo reporter:counter:mine,seen,2 >&2; cat'"
    job = local.stream("cat", reducer, input="/in", reducers=2, name="tally")
    page.set_content(job_html(job))
    shown = page.inner_text("body")
    for part in ["Job tally", "2 mappers and 2 reducers", "10 read", "got 90% of the records, 1.80×"]:
        assert part in shown
        assert part in job_text(job)
    assert "mine\tseen\t4" in shown
    assert page.locator(".wb-data tr").count() == 5
    page.click("text=The Hadoop command")
    assert page.inner_text("pre") == job.command


def test_a_job_whose_output_is_gone_can_still_be_shown(local):
    local.fs.write_bytes("/in", b"a\n" * 40)
    job = local.stream("cat", input="/in", output="/out", mappers=20, reducers=0)
    local.fs.rm("/out", recursive=True)
    assert "The output cannot be read" in job_html(job)
    assert "The slowest 6 of 20 tasks" in job_html(job)
