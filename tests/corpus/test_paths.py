"""Folders, globs, compression, archives and shards."""

import bz2
import gzip
import io
import lzma
import os
import tarfile
import zipfile

import pyarrow as pa
import pytest
from corpus.saved_reviews import REVIEWS, WRITERS, as_parquet, read, save, shard, table, workbook

from reviewfit.config.specs import Source
from reviewfit.errors import UserError

CSV = WRITERS["csv"](REVIEWS).encode()
COMPRESSIONS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def tarred(files):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(as_bytes(content))
            archive.addfile(entry, io.BytesIO(as_bytes(content)))
    return file.getvalue()


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


@pytest.fixture(params=["folder", "zip", "tar.gz"])
def packed(request, tmp_path):
    def pack(files):
        path = tmp_path / "packed"
        if request.param != "folder":
            return save(
                path, zipped(files) if request.param == "zip" else gzip.compress(tarred(files))
            )
        for name, content in files.items():
            save(path / name, content)
        return path

    return pack


@pytest.mark.parametrize("compression", COMPRESSIONS)
@pytest.mark.parametrize("format", ["csv", "xlsx", "parquet"])
def test_compression_is_recognised_by_content(saved, compression, format):
    content = COMPRESSIONS[compression](as_bytes(WRITERS[format](REVIEWS)))
    assert read(saved(content)).reviews == REVIEWS
    with pytest.raises(UserError, match="damaged or cut short"):
        read(saved(content[:-9]))


@pytest.mark.parametrize("length", [600, 1024, 1100])
def test_a_tar_that_is_cut_short_is_refused(saved, length):
    with pytest.raises(UserError, match="damaged or cut short"):
        read(saved(tarred({"a": CSV, "b": CSV})[:length]))


def test_a_suffix_says_nothing_of_compression(saved):
    assert read(saved(CSV, "unpacked.csv.gz")).reviews == REVIEWS
    skippable = b"\x50\x2a\x4d\x18\4\0\0\0" + bytes(4)  # as pzstd begins
    assert read(saved(gzip.compress(skippable + COMPRESSIONS["zst"](CSV)))).reviews == REVIEWS


def test_files_of_any_format_are_read_in_order_and_the_rest_are_named(packed):
    files = {
        "README.md": "About",
        "a.gz": gzip.compress(WRITERS["jsonl"](REVIEWS[:1]).encode()),
        "b/c": WRITERS["xlsx"](REVIEWS[1:]),
        "b/.DS_Store": b"\0\1",
        "b/.ipynb_checkpoints/c-checkpoint.csv": CSV,
        "empty": "",
    }
    result = read(packed(files))
    assert (result.reviews, result["format"]) == (REVIEWS, "jsonl, xlsx")
    assert result["notes"] == [
        "Left out 1 file (not data): README.md.",
        "Left out 1 file (empty): empty.",
    ]


def test_a_multi_domain_folder_is_not_read_twice(packed):
    write = WRITERS["multidomain"]
    files = {
        "s/books/positive.review": write(REVIEWS[:1]),
        "s/books/all.review": write(REVIEWS[:2]),
        "s/books/processed.review.balanced": "a:1 #label#:positive\n",
        "s/books/unlabeled.review": write(REVIEWS[1:2]),
        "s/dvd/positive.review": write(REVIEWS[2:3]),
        "s/dvd/processed.review": "a:1 #label#:positive\n",
        "s/dvd/unlabeled.review": write(REVIEWS[3:]),
        "s/stopwords": "a\nthe\n",
    }
    assert read(packed(files)).reviews == REVIEWS


@pytest.mark.parametrize("shards", [1, 3])
def test_aclimdb_keeps_its_split(packed, shards):
    files = {
        "aclImdb/imdb.vocab": "the\n",
        "aclImdb/test/neg/0_2.txt": "bad<br />film",
        "aclImdb/train/pos/0_10.txt": "très good",
        "aclImdb/train/unsup/7_0.txt": "unrated",
        "aclImdb/train/urls_pos.txt": "address\n",
    }
    result = read(packed(files), shards=shards)
    assert result.reviews == [(2, "bad<br />film"), (10, "très good")]
    assert (result.rows["part"].to_pylist(), result.labels.scale) == ([2, 0, 0], (1, 10))
    assert result["lines"]["unrated"][0].startswith("review 7 of")


@pytest.mark.parametrize(
    ("names", "parts"),
    [(["dev.csv", "test.csv", "train.csv"], [1, 2, 0]), (["latest.csv", "train.csv"], [-1, -1])],
)
def test_train_and_test_files_supply_a_split(packed, names, parts):
    result = read(packed(dict.fromkeys(names, WRITERS["csv"](REVIEWS[:1]))))
    assert result.rows["part"].to_pylist() == parts


@pytest.mark.parametrize("pack", [tarred, zipped])
@pytest.mark.parametrize("pattern", ["v1.0", "top/v1.0", "r.csv"])
def test_a_pattern_with_a_dot_keeps_the_split(saved, pack, pattern):
    one = WRITERS["csv"](REVIEWS[:1])
    path = saved(pack({"top/v1.0/test/r.csv": one, "top/v1.0/train/r.csv": one}))
    assert read(f"{path}::{pattern}").rows["part"].to_pylist() == [2, 0]


BAD, GOOD = ["Dull, and far too long", "Not for me"], ["Warm, funny and wise", "A joy to read"]


@pytest.mark.parametrize(
    "files",
    [
        {"neg/a.txt": BAD[0], "neg/b.txt": BAD[1], "pos/a.txt": GOOD[0], "pos/b.txt": GOOD[1]},
        {
            "neg/0_9.txt": BAD[0],
            "neg/pos.TXT": BAD[1],
            "pos/0_1.txt": GOOD[0],
            "pos/neg.txt": GOOD[1],
        },
        {"reviews.neg": "\n".join(BAD), "reviews.pos": "\n".join(GOOD)},
        {"Negative/all.txt": "\n".join(BAD), "Positive/all.txt": "\n".join(GOOD)},
        {"neg.xls": workbook(a=zip(BAD)), "pos.xls": workbook(a=zip(GOOD))},
        {
            "all_negative.csv": table([("votes", "text"), *enumerate(BAD)]),
            "all_positive.csv": table([("votes", "text"), *enumerate(GOOD)]),
        },
        {
            "neg.csv": table(zip((0, 2), BAD, strict=True)),
            "pos.csv": table(zip((2, 0), GOOD, strict=True)),
        },
    ],
    ids=[
        "folders",
        "misleading names",
        "suffixes",
        "a file in each folder",
        "workbooks",
        "tables",
        "counts",
    ],
)
def test_a_name_gives_the_class(packed, files):
    result = read(packed(files))
    assert result.reviews == [*((0, text) for text in BAD), *((1, text) for text in GOOD)]


@pytest.mark.parametrize("shards", [1, 3])
def test_folders_of_stars(packed, shards):
    files = {f"{name}/{n}.txt": "one\r\ntwo" for name in ("x/1_star", "y/5 stars") for n in "ab"}
    path = packed(files)
    assert read(path, shards=shards).reviews == [(1, "one\ntwo")] * 2 + [(5, "one\ntwo")] * 2
    assert read(path, format="lines")["labels"] == {"1": 4, "5": 4}


def test_folders_of_classes_that_the_user_names(packed):
    files = {f"{name}/{n}.txt": "a text" for name in ("gut", "nicht_gut_genug") for n in "ab"}
    with pytest.raises(UserError, match="--positive"):
        read(path := packed(files))
    assert read(path, positive=["gut"], negative=["nicht_gut_genug"]).labels.y.tolist() == [
        1,
        1,
        0,
        0,
    ]


def test_a_file_for_each_review_may_lie_under_a_key(packed):
    names = [f"shop=a{n}/{side}/{k}.txt" for n in (1, 2) for side in ("neg", "pos") for k in "ab"]
    assert read(packed(dict.fromkeys(names, "fine"))).labels.y.tolist() == [0, 0, 1, 1] * 2


def test_a_word_in_a_title_is_no_class(packed):
    with pytest.raises(UserError, match="looks like the label"):
        read(packed({"Bad_Boys.csv": "text\na\n", "The_Good_Son.csv": "text\nb\n"}))


def test_a_files_own_ratings_win_over_its_name(packed):
    files = {"neg.csv": table(REVIEWS[1::2]), "pos.csv": table(REVIEWS[::2])}
    assert read(packed(files)).reviews == [*REVIEWS[1::2], *REVIEWS[::2]]


def test_partitioned_parquet(packed):
    files = {"_metadata": b"PAR1", "_common_metadata": b"PAR1", "_SUCCESS": ""}
    for stars, text in [*sorted(REVIEWS), ("__HIVE_DEFAULT_PARTITION__", "unrated")]:
        files[f"shop=a%2Fb{stars}/rating={stars}/part.parquet"] = as_parquet(
            [{"text": text, "n": 1}]
        )
    result = read(packed(files), group="shop")
    assert (result.reviews, result["dropped"]) == (sorted(REVIEWS), {"unrated": 1})
    assert result.rows["group"][0].as_py() == "a/b1"


@pytest.mark.parametrize("pack", [tarred, zipped])
def test_members_are_chosen_by_pattern(saved, pack):
    path = saved(pack({"top/a/x.csv": CSV, "top/b/x.csv": CSV, "top/b/y.bin": b"\0\1" * 9}))
    for pattern, files in {"top/a/x.csv": 1, "top/a": 1, "*.csv": 2, "**/b/*.csv": 1}.items():
        assert read(f"{path}::{pattern}").reviews == REVIEWS * files
    with pytest.raises(UserError, match=r"nothing that matches.*Did you mean `top/a/x.csv`"):
        read(f"{path}::top/a/x.cvs")


@pytest.mark.parametrize("pack", [tarred, zipped])
def test_no_member_is_written_by_its_name(tmp_path, monkeypatch, pack):
    content = WRITERS["parquet"](REVIEWS)
    path = save(tmp_path / "in" / "archive", pack({"../up": content, f"{tmp_path}/root": content}))
    monkeypatch.chdir(path.parent)
    assert read(path).reviews == REVIEWS * 2
    assert sorted(tmp_path.rglob("*")) == [path.parent, path]


def test_odd_names_globs_and_lists(saved, tmp_path):
    first = saved(CSV, 'Tom & Jerry\'s {best} [1] "x".csv')
    saved(CSV, "b.csv")
    assert read(first).reviews == REVIEWS
    assert read(tmp_path / "*.csv", first).reviews == REVIEWS * 2


def test_a_missing_file_and_a_pipe_are_refused(saved, tmp_path):
    saved(CSV, "books.csv")
    with pytest.raises(UserError, match=r"Did you mean `books\.csv`"):
        read(tmp_path / "boks.csv")
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(UserError, match="is a pipe"):
        read(tmp_path / "pipe")


@pytest.mark.parametrize("format", WRITERS)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_shards_give_the_rows_and_the_accounting_of_the_whole(saved, small_blocks, format, newline):
    reviews = [(3 if n % 9 == 8 else n % 2 * 4 + 1, f"é {n} " * (n % 7)) for n in range(40)]
    content = WRITERS[format](reviews)
    content = content.replace("\n", newline) if isinstance(content, str) else content
    paths = [saved(content, "a"), saved(gzip.compress(as_bytes(content)), "b"), saved(content, "c")]
    whole = read(*paths)
    assert whole.reviews == [(s, text.strip()) for s, text in reviews if text and s != 3] * 3
    for shards in (2, 11):
        cut = read(*paths, shards=shards)
        assert cut.rows.select(["text", "fault"]).equals(whole.rows.select(["text", "fault"]))
        assert cut.labels.account == whole.labels.account


@pytest.mark.parametrize("format", ["jsonl", "python", "multidomain", "snap", "fasttext"])
def test_line_formats_are_cut_evenly_wherever_the_cut_falls(saved, format):
    path = saved(WRITERS[format](REVIEWS * 30))
    sizes = [len(shard(Source([str(path)]), index, 4)[0]) for index in range(4)]
    assert sum(sizes) == 120 and min(sizes) >= 28
    path = saved(WRITERS[format]([(5, "a"), (1, "b")]))
    assert read(path, shards=path.stat().st_size + 1).reviews == [(5, "a"), (1, "b")]
