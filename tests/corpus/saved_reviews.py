"""Writers of each format, independent of the readers, and a way to read a file back."""

import csv
import io
import json
import zipfile
from dataclasses import dataclass
from xml.sax.saxutils import escape

import openpyxl
import pyarrow as pa
from pyarrow import parquet

from reviewfit.config.keys import Join
from reviewfit.config.specs import LabelSpec, Source
from reviewfit.corpus.labels import Labels, resolve_labels
from reviewfit.io.reading import Reading
from reviewfit.io.rows import SCHEMA, ReadReport, RowShard
from reviewfit.store import Batches

REVIEWS = [
    (5, "A wonderful book, café and all; I loved it."),
    (1, 'Dull. He said "no" twice'),
    (4, "It’s naïve but good & short"),
    (2, "Not for me at all"),
]


@dataclass
class Result:
    rows: pa.Table
    labels: Labels

    @property
    def reviews(self):
        texts = self.rows["text"].filter(self.labels.kept).to_pylist()
        return list(zip(self.labels.y[self.labels.kept].tolist(), texts, strict=True))

    def __getitem__(self, key):
        return json.loads(self.labels.account.to_json())[key]


def shard(source, index=0, shards=1):
    reading = Reading(source, index, shards)
    rows = pa.Table.from_batches(list(reading), SCHEMA)
    return RowShard(Batches.of(rows), ReadReport.from_json(reading.report.to_json(), None))


def read(*paths, shards=1, rating_scale=None, neutral="drop", max_malformed=1, **settings):
    if "join" in settings:
        settings["join"] = Join(**settings["join"])
    source = Source([str(path) for path in paths], **settings)
    parts = [shard(source, index, shards) for index in range(shards)]
    labels = resolve_labels(parts, LabelSpec(rating_scale, neutral, max_malformed))
    result = Result(pa.concat_tables(part.stored.table() for part in parts), labels)
    assert result["read"] == len(result.rows) == result["kept"] + sum(result["dropped"].values())
    return result


def table(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return file.getvalue()


def workbook(hidden=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == hidden else "visible"
        for number, row in enumerate(rows, 1):
            for column, value in enumerate(row, 1):
                cell = sheet.cell(number, column, value)
                if isinstance(value, str):
                    cell.data_type = "s"  # never a formula
    file = io.BytesIO()
    book.save(file)
    timeless = io.BytesIO()  # so that the same rows always give the same bytes
    with zipfile.ZipFile(file) as dated, zipfile.ZipFile(timeless, "w") as archive:
        for name in sorted(set(dated.namelist()) - {"docProps/core.xml"}):
            archive.writestr(zipfile.ZipInfo(name), dated.read(name), zipfile.ZIP_DEFLATED)
    return timeless.getvalue()


def records(reviews):
    return [{"rating": stars, "text": text} for stars, text in reviews]


def as_parquet(rows, **options):
    file = io.BytesIO()
    parquet.write_table(pa.Table.from_pylist(rows), file, **options)
    return file.getvalue()


def as_arrow(table, writer=pa.ipc.new_file):
    file = io.BytesIO()
    with writer(file, table.schema) as opened:
        opened.write_table(table, max_chunksize=5)
    return file.getvalue()


def _each(form, change=str):
    return lambda reviews: "".join(form.format(stars, change(text)) for stars, text in reviews)


TEXT_WRITERS = {
    "csv": lambda reviews: table([("rating", "text"), *reviews]),
    "tsv": lambda reviews: table([("rating", "text"), *reviews], delimiter="\t"),
    "jsonl": lambda reviews: "".join(
        json.dumps(record, ensure_ascii=False) + "\n" for record in records(reviews)
    ),
    "python": lambda reviews: "".join(f"{record!r}\n" for record in records(reviews)),
    "json": lambda reviews: json.dumps(
        {"data": {"reviews": records(reviews)}}, indent=1, ensure_ascii=False
    ),
    "multidomain": _each(
        "<review>\n<rating>\n{}.0\n</rating>\n<review_text>\n{}\n</review_text>\n</review>\n"
    ),
    "xml": lambda reviews: "<items>\n{}</items>\n".format(
        _each("<item><rating>{}</rating><text>{}</text></item>\n", escape)(reviews)
    ),
    "snap": _each("product/productId: B1\nreview/score: {}.0\nreview/text: {}\n\n"),
    "fasttext": _each("__label__{} {}\n"),
}
WRITERS = {
    **TEXT_WRITERS,
    "xlsx": lambda reviews: workbook(Reviews=[("rating", "text"), *reviews]),
    "parquet": lambda reviews: as_parquet(records(reviews)),
    "arrow": lambda reviews: as_arrow(pa.Table.from_pylist(records(reviews))),
}


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
