"""Tiny invented data in each release's format."""

FLAGS = "|0|1|0|0|0|1" + "|0" * 13

CSV = {
    "ratings.csv": (
        "userId,movieId,rating,timestamp\r\n1,10,4.0,900000000\r\n2,10,0.5,900000001\r\n2,20,5.0,900000002\r\n"
    ),
    "movies.csv": (
        'movieId,title,genres\r\n10,"Café, The (""Le"" 2001) (1999) ",Action|Comedy\r\n20,Undated,(no genres listed)'
    ),
    "tags.csv": 'userId,movieId,tag,timestamp\r\n1,10,"two\r\nlines\tand a tab",900000000\r\n1,20,NA,900000001\r\n',
}
FILES = {
    "ml-100k": {
        "u.data": "1\t10\t4\t900000000\n2\t20\t1\t900000001\n",
        "u.item": f'10|"Café" (1999) (V)|01-Jan-2000||url{FLAGS}\n20|unknown||||1{"|0" * 18}\n',
        "u.user": "1|24|M|writer|01234\n",
    },
    "ml-1m": {
        "ratings.dat": "1::10::4::900000000\n",
        "movies.dat": "10::Café: Part 2 (1999)::Action|Comedy\n",
        "users.dat": "1::F::25::12::01234-5678\n",
    },
    "ml-10m": {
        "ratings.dat": "1::10::4.5::900000000\n1::20::4::900000001\n",
        "movies.dat": "10::Café (1999)::Action\n",
        "tags.dat": "1::10:::-D::900000000\n1::10::see also:::900000001\n",
    },
    **dict.fromkeys(["ml-20m", "ml-25m", "ml-32m", "ml-latest-small"], CSV),
}


def write(folder, name, changes=None):
    folder.mkdir(parents=True, exist_ok=True)
    encoding = "latin-1" if name in ("ml-100k", "ml-1m") else "utf-8"
    for file, content in {**FILES[name], **(changes or {})}.items():
        if content is not None:
            (folder / file).write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return folder
