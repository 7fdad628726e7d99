"""How rows are kept in files, by the rules of each of Hive's SerDes."""
