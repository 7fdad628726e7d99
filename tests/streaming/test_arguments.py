"""Hadoop's command line."""

import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.errors import UsageError
from workbench.streaming.arguments import hadoop_command, parse_arguments, to_arguments
from workbench.streaming.commands import join_command, script_position, split_command
from workbench.streaming.job import Job, Shipped
from workbench.streaming.properties import Properties

AWKWARD = st.lists(st.sampled_from([*"a'\"` ;%#=-é\n", "${x}", "..", "%20"]), min_size=1, max_size=6).map("".join)


def job(*arguments):
    return parse_arguments(["-input", "/in", "-output", "/out", *arguments]).job


def test_the_first_single_option_and_the_last_property_win():
    parsed = job("-mapper", "a", "-mapper", "b", "-Dmapred.job.name=old", "-D", "mapreduce.job.name=new", "-D", "bare")
    assert (parsed.mapper, parsed.conf) == ("a", {"mapreduce.job.name": "new"})


@pytest.mark.parametrize(
    ("arguments", "reducers"),
    [
        ([], 1),
        (["-jobconf", "mapred.reduce.tasks=3", "-D", "mapreduce.job.reduces=2"], 3),
        (["-numReduceTasks", "4", "-jobconf", "mapred.reduce.tasks=3"], 4),
        (["-reducer", "NONE", "-numReduceTasks", "4"], 0),
    ],
)
def test_the_number_of_reducers(arguments, reducers):
    assert job(*arguments).reducers == reducers


def test_inputs_are_cut_at_commas_outside_braces():
    assert job("-input", "/a,/b{1,2}", "/c").inputs == ("/in", "/a", "/b{1,2}", "/c")


def test_every_way_to_ship_a_file():
    parsed = job(
        *("-files", "/x/a%20b.py#m.py,hdfs://nn:8020/t.txt", "-archives", "file:///x/r.zip#r"),
        *("-file", "/x/c", "/y/c", "/x/d", "-cacheArchive", "/lib.tgz#lib"),
    )
    assert parsed.shipped == (
        Shipped("/x/a b.py", "m.py"),
        Shipped("/t.txt", "t.txt", remote=True),
        Shipped("/x/r.zip", "r", archive=True),
        Shipped("/x/c", "c"),
        Shipped("/x/d", "d"),
        Shipped("/lib.tgz", "lib", remote=True, archive=True),
    )


def test_a_configuration_file_is_weaker_than_an_option(tmp_path):
    settings = "".join(f"<property><name>{name}</name><value>file</value></property>" for name in "ab")
    (tmp_path / "job.xml").write_text(f"<configuration>{settings}</configuration>")
    assert job("-D", "b=option", "-conf", str(tmp_path / "job.xml")).conf == {"a": "file", "b": "option"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-maper", "cat"], "Did you mean '-mapper'"),
        (["-mapper", "python3", "m.py"], "Quote a command"),
        (["-mapper", "-reducer", "cat"], "-mapper needs a value"),
        (["-files", "s3://bucket/a"], "Cannot ship"),
        (["-fs", "file:///"], "profile's files"),
    ],
)
def test_usage_errors(arguments, message):
    with pytest.raises(UsageError, match=message):
        job(*arguments)


WORDS = ["-D", "-Da=b", "-input", "-output", "-file", "-files", "-cmdenv", "-io", "-reducer", "NONE", "-lazyOutput"]


@given(st.lists(st.sampled_from([*WORDS, "", "-", "--", "#", ",", "hdfs://"]) | AWKWARD, max_size=6))
def test_any_command_line_is_refused_or_survives_a_round_trip(arguments):
    try:
        parsed = job(*arguments)
    except UsageError:
        return
    assert parse_arguments(to_arguments(parsed)).job == parsed


@given(AWKWARD, AWKWARD, AWKWARD)
def test_the_shown_command_keeps_awkward_text(name, command, file):
    original = Job(
        inputs=("/in",),
        output=f"/out{name}",
        mapper=command,
        shipped=(Shipped(f"/local/f{file}", f"n{name}"),),
        conf={"mapreduce.job.name": name},
    )
    words = shlex.split(hadoop_command(original).replace(" \\\n  ", " "))
    assert parse_arguments(words[2:]).job == original


@given(st.text("ab '\"\t\\", max_size=12))
def test_joining_a_commands_words_gives_them_back(command):
    words = split_command(command)
    assert split_command(join_command(words)) == words


@pytest.mark.parametrize(
    ("command", "position"),
    [
        ("m.py 3", 0),
        ("python3 -u -W ignore m.py", 4),
        ("/usr/bin/env A=1 python m.py", 3),
        ("bash -e run.sh", 2),
        ("awk -F , -f sum.awk", 4),
        ("python -c pass", None),
        ("bash -ec ls", None),
        ("perl -ne print", None),
        ("awk {print}", None),
    ],
)
def test_which_word_is_the_script(command, position):
    assert script_position(split_command(command)) == position


def test_properties_refer_to_each_other():
    conf = Properties({"a": "${b}/${nothing}/${b}", "b": "x", "own": "${own}", "p": "${q}", "q": "${p}"})
    assert (conf.text("a"), conf.text("own")) == ("x/${nothing}/${b}", "${own}")
    with pytest.raises(UsageError, match="20 deep"):
        conf.text("p")
