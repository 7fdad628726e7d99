def test_loading_with_options_and_notes(cli, local, tmp_path):
    (tmp_path / "a.csv").write_bytes("Verkäufe\nTag;Preis;PLZ\n01.02.2024;1,250;10115\n".encode("cp1252"))
    refusal = cli("load-table", "sales", "a.csv", "--encoding", "cp1252", status=1).stderr
    assert "'1,250' could be" in refusal and "--decimal" in refusal
    done = cli("load-table", "sales", "a.csv", "--encoding", "cp1252", "--decimal", ",", "--type", "plz=STRING")
    assert done.stdout == "Loaded default.sales (tag date, preis double, plz string)\n"
    assert done.stderr == "note: Skipped a title above the header: 'Verkäufe'.\n"
    assert local.sql("SELECT month(tag), preis, plz FROM sales").iloc[0].tolist() == [2, 1.25, "10115"]
