import pytest
from corpus.saved_reviews import read


@pytest.mark.parametrize(
    ("path", "format", "rows", "dropped"),
    [
        ("multi-domain/sorted_data_acl/books", "multidomain", 2000, {}),
        ("multi-domain/sorted_data_acl/dvd", "multidomain", 2000, {}),
        ("multi-domain/v2-electronics", "multidomain", 2000, {}),
        ("multi-domain/processed_acl/books", "counts", 2000, {}),
        ("webis-cls-10/de/books", "xml", 4000, {}),
        ("amazon/Books_small.json", "jsonl", 1000, {}),
        ("amazon/All_Beauty_5.json.gz", "jsonl", 5269, {"no_text": 5}),
        ("amazon/fine_food_reviews_1k.csv", "csv", 1000, {}),
        ("amazon/foods.txt", "snap", 1, {}),
        ("yelp/yelp.csv.zip", "csv", 10000, {}),
        ("yelp/yelp_academic_dataset_review.json", "jsonl", 999, {}),
        pytest.param("other/aclImdb.tar.xz", "aclimdb", 50000, {}, marks=pytest.mark.long),
        ("other/korean_films.csv.gz", "csv", 19858, {}),
        ("other/waimai_10k.csv", "csv", 11987, {}),
    ],
)
def test_each_reads_with_no_option(shared, path, format, rows, dropped):
    result = read(shared / "data" / path, neutral="keep", max_malformed=0)
    assert (result["format"], result["read"], result["dropped"]) == (format, rows, dropped)


def yelp(shared, reviews, businesses):
    folder = shared / "data" / "yelp"
    join = {"path": str(folder / businesses), "key": "business_id"}
    return read(folder / reviews, join=join, positive=["Restaurants"], negative=["Nightlife"])


def test_yelp_tables_join(shared):
    result = yelp(shared, "yelp.csv.zip", "yelp_training_set_business.csv")
    assert (result["labels"], result["dropped"]["both_classes"]) == ({"0": 301, "1": 5899}, 1012)


def test_yelp_json_joins(shared):
    names = (f"yelp_academic_dataset_{kind}.json" for kind in ("review", "business"))
    result = yelp(shared, *names)
    assert result["read"] - result["dropped"]["not_joined"] == 366
