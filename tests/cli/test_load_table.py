import pandas as pd


def test_loading_with_options_and_notes(cli, local, tmp_path):
    (tmp_path / "a.csv").write_bytes("Verkäufe\nTag;Preis;PLZ\n01.02.2024;1,250;10115\n".encode("cp1252"))
    refusal = cli("load-table", "sales", "a.csv", "--encoding", "cp1252", status=1).stderr
    assert "'1,250' could be" in refusal and "--decimal" in refusal
    done = cli("load-table", "sales", "a.csv", "--encoding", "cp1252", "--decimal", ",", "--type", "plz=STRING")
    assert done.stdout == "Loaded default.sales (tag date, preis double, plz string)\n"
    assert done.stderr == "note: Skipped a title above the header: 'Verkäufe'.\n"
    assert local.sql("SELECT month(tag), preis, plz FROM sales").iloc[0].tolist() == [2, 1.25, "10115"]


def test_each_kind_of_file_loads_without_pandas_and_numpy(wb, cli, database, tmp_path):
    """The command hides them, to start sooner."""
    (tmp_path / "a.csv").write_text('at,n,ok,text\n,kg,,\n1/31/2024 9:05:00.5,"1,234.5",true,"a\tb"\n,?,NA, "x, y"\n')
    cli("load-table", f"{database}.a", "a.csv", "--units", "1", "--missing", "?")
    assert wb.sql("SELECT hour(`at`), n, ok, text FROM a WHERE ok").iloc[0].tolist() == [9, 1234.5, True, "a\tb"]
    frame = pd.DataFrame({"at": [pd.Timestamp("2001-02-03", tz="UTC")], "kinds": [["a", "b"]], "x": [0.5]})
    frame.to_parquet(tmp_path / "b.parquet")
    cli("load-table", f"{database}.b", "b.parquet")
    assert wb.sql("SELECT year(`at`), kinds, x FROM b").iloc[0].tolist() == [2001, ["a", "b"], 0.5]
