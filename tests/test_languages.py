from collections import Counter

import pytest

from counterfoil.languages import DEFAULT, available
from counterfoil.languages.catalogue import SHIPPED, entries, placeholders


@pytest.mark.parametrize("code", available())
@pytest.mark.parametrize("part", [".", "page"])
def test_shipped_languages_have_the_same_files_keys_and_placeholders(code, part):
    def shape(code):
        found = list(entries(SHIPPED / code / part))
        assert not [key for key, n in Counter(key for _, key, _ in found).items() if n > 1]
        return {f"{path.name}: {key}": placeholders(message) for path, key, message in found}

    assert shape(code) == shape(DEFAULT)
