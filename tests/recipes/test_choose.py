import pytest

from phenocast import InputError
from phenocast.recipes.choose import choose_recipes


def test_settings_reach_the_recipes_that_have_them():
    recipes = choose_recipes(["forest", "lasso", "ridge"], {"trees": "50", "lasso.strength": "0.1"})
    assert (recipes["forest"].trees, recipes["lasso"].strength, recipes["ridge"].strength) == (50, 0.1, None)


def test_variants_are_labelled_by_what_differs():
    assert choose_recipes(["forest", "forest:trees=20"])["forest:trees=20"].trees == 20
    learners = choose_recipes(["bayes-boost"], {"learner": "xgboost,lightgbm"})
    assert list(learners) == ["bayes-boost:learner=xgboost", "bayes-boost:learner=lightgbm"]


def test_a_setting_overrides_the_effort():
    recipe = choose_recipes(["deepinsight"], {"trials": 2}, "paper")["deepinsight"]
    assert (recipe.trials, recipe.size) == (2, 224)


@pytest.mark.parametrize(
    ("names", "settings", "message"),
    [
        (["forrest"], {}, "Did you mean 'forest'"),
        (["forest"], {"tree": 5}, "Did you mean 'trees'"),
        (["forest:tres=5"], {}, "Did you mean 'trees'"),
        (["forest"], {"trees": "many"}, "cannot take trees='many'"),
        (["forest:trees"], {}, "KEY=VALUE"),
    ],
)
def test_mistakes_name_the_fix(names, settings, message):
    with pytest.raises(InputError, match=message):
        choose_recipes(names, settings)
