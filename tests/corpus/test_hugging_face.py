import io
import json

import pyarrow as pa
import pytest
from corpus.saved_reviews import as_arrow, read, save, table
from pyarrow import parquet

from reviewfit.errors import UserError

STARS = ["1 star", "2 star", "3 stars", "4 stars", "5 stars"]


def dataset(labels, names, texts=None):
    features = {"text": {"_type": "Value"}, "label": {"names": names, "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    return pa.table({"text": texts or ["a"] * len(labels), "label": labels}, metadata=metadata)


def as_parquet(*arguments):
    file = io.BytesIO()
    parquet.write_table(dataset(*arguments), file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("names", "options", "kept"),
    [
        (["neg", "pos"], {}, [0, 1]),
        (["positive", "negative"], {}, [1, 0]),
        (["positive", "negative"], {"rating_scale": [0, 1]}, [1, 0]),
        (["neutral", "positive", "negative"], {}, [1, 0]),
        (["LABEL_0", "LABEL_1"], {}, [0, 1]),
        (["1", "2"], {}, [0, 1]),
        (["1", "2"], {"rating_scale": [1, 2]}, [1, 2]),
        (STARS, {}, [1, 2, 4, 5]),
        (STARS, {"rating_scale": [0, 4]}, [0, 1, 3, 4]),
        (["bullish", "bearish"], {"positive": ["bullish"]}, [1, 0]),
        (["bullish", "bearish"], {"positive": ["1"]}, [0, 1]),
    ],
)
def test_class_names_give_the_labels_and_minus_one_is_none(saved, names, options, kept):
    result = read(saved(as_parquet([*range(len(names)), -1], names)), **options)
    assert [label for label, _ in result.reviews] == kept
    assert result["dropped"]["unrated"] == 1


def test_class_names_show_which_column_is_the_label(saved):
    renamed = dataset([0, 1], ["neg", "pos"]).rename_columns(["text", "feeling"])
    features = {"info": {"features": {"feeling": {"names": ["pos", "neg"]}}}}
    content = as_arrow(renamed.replace_schema_metadata({"huggingface": json.dumps(features)}))
    assert read(saved(content)).labels.y.tolist() == [1, 0]


def test_each_file_has_its_own_order_of_names(saved):
    orders = {"a": ["neg", "pos"], "b": ["pos", "neg"]}
    paths = [saved(as_parquet([0, 1], names), file) for file, names in orders.items()]
    assert read(*paths, shards=2).labels.y.tolist() == [0, 1, 1, 0]


def test_unknown_class_names_are_asked_about(saved):
    with pytest.raises(UserError, match="--positive bullish --negative bearish"):
        read(saved(as_parquet([0, 1], ["bullish", "bearish"])), max_malformed=0.01)


def test_a_folder_from_save_to_disk(tmp_path):
    save(tmp_path / "dataset_dict.json", '{"splits": ["train", "test"]}')
    for part in ("test", "train"):
        stream = as_arrow(dataset([0, 1], ["pos", "neg"]), pa.ipc.new_stream)
        for name in ("data-00000-of-00001.arrow", "cache-0a1b.arrow"):
            save(tmp_path / part / name, stream)
        for name in ("state.json", "dataset_info.json"):
            save(tmp_path / part / name, '{"description": ""}')
    result = read(tmp_path)
    assert result.labels.y.tolist() == [1, 0, 1, 0]
    assert (result["format"], result.rows["part"].to_pylist()) == ("arrow", [2, 2, 0, 0])


def labelled(*labels):
    return table([("label", "text"), *((label, "a") for label in labels)])


def test_minus_one_that_fills_a_file_or_a_part_is_no_label(saved):
    result = read(saved(labelled(0, 1), "train.csv"), saved(labelled(-1, -1), "test.csv"))
    assert (result["labels"], result["dropped"]) == ({"0": 1, "1": 1}, {"unrated": 2})
    assert "test part has no labels" in result["notes"][1]
    assert read(*result["files"], positive=["1"])["dropped"] == {"unrated": 2}
    path = saved("label,text,set\n0,a,train\n1,b,train\n-1,c,test\n")
    assert read(path, column="set")["labels"] == {"0": 1, "1": 1}


@pytest.mark.parametrize("label", [None, "label"])
def test_a_test_file_may_lack_the_label(saved, label):
    result = read(
        saved(labelled(0, 1), "train.csv"), saved("id,text\n7,a\n", "test.csv"), label=label
    )
    assert (result["labels"], result["dropped"]) == ({"0": 1, "1": 1}, {"unrated": 1})


@pytest.mark.parametrize("files", [[(-1,), (0,), (1,)], [(-1, 0, 1), (-1,)]])
def test_minus_one_is_otherwise_negative(saved, files):
    result = read(*(saved(labelled(*labels), str(n)) for n, labels in enumerate(files)))
    assert (result.labels.scale, result["dropped"]) == ((-1, 1), {"neutral": 1})


def test_a_newline_that_is_spelled_with_a_backslash(saved):
    escaped = saved(as_parquet([0, 4], STARS, ['No.\\n\\nA \\"deal\\"?', "Yes"]))
    assert read(escaped).reviews[0] == (1, 'No.\n\nA "deal"?')
    exported = saved(table([("rating", "text"), *[(5, "One.\\n\\nTwo")] * 3]))
    assert read(exported).reviews[0] == (5, "One.\n\nTwo")
    lower = saved(table([("rating", "text"), *[(5, "one.\\ntwo")] * 2]))
    assert read(lower).reviews[0] == (5, "one.\ntwo")
    for texts in (["Saved in C:\\new", "Yes"], ["Type \\n for a\nbreak", "Yes"]):
        assert read(saved(as_parquet([0, 4], STARS, texts))).reviews[0][1] == texts[0]
