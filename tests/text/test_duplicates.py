from random import Random

import pytest

from fewglot.text.duplicates import (
    compute_key,
    find_near_duplicates,
    is_near_duplicate,
    iterate_near_duplicates,
    normalize_words,
)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("The dog didn't bark.", "the DOG didn’t bark !"),
        ("In the beginning", "1:12 In the beginning"),
        ("In the beginning", "12In the beginning"),
        ("Die Straße, café", "DIE STRASSE cafe\u0301"),
        ("我们今天去市场。", "3 我们 今天 去 市场！"),
        ("เราไปตลาด", "เรา\u200bไป ตลาด"),
    ],
)
def test_key_ignores_case_punctuation_and_numbers(first, second):
    assert compute_key(first) == compute_key(second)


@pytest.mark.parametrize(
    ("first", "second"), [("ta55 ma", "ta31 ma"), ("má", "mà"), ("12", "13"), ("कि", "की")]
)
def test_key_preserves_tones_vowel_signs_and_numeric_lines(first, second):
    assert compute_key(first) != compute_key(second)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("a man rides a horse", "a man rides a bike", True),
        ("a man rides", "a man rides away", True),
        ("a man rides", "a man walks", False),
        ("a man rides a horse", "a girl rides a bike", False),
        ("我们今天去市场", "我们明天去市场", True),
        ("我们今天去市场", "他们昨天在学校", False),
    ],
)
def test_near_duplicate_threshold(first, second, expected):
    assert is_near_duplicate(normalize_words(first), normalize_words(second)) is expected


def compute_edit_distance(first, second):
    row = list(range(len(second) + 1))
    for i, left in enumerate(first, start=1):
        previous, row = row, [i]
        for j, right in enumerate(second):
            row.append(min(previous[j] + (left != right), previous[j + 1] + 1, row[j] + 1))
    return row[-1]


def test_search_matches_brute_force():
    rng = Random(0)
    sentences = [rng.choices(range(2), k=rng.randrange(17)) for _ in range(200)]
    queries, collection = sentences[:50], sentences[50:]
    expected = [
        (index, row)
        for row, tokens in enumerate(collection)
        for index, query in enumerate(queries)
        for shorter, longer in [sorted((len(query), len(tokens)))]
        if compute_edit_distance(query, tokens) <= (max(1, shorter // 5) if longer >= 4 else 0)
    ]
    assert len(expected) > 100
    assert list(iterate_near_duplicates(queries, iter(collection))) == expected
    assert find_near_duplicates(queries, iter(collection)) == dict(reversed(expected))
