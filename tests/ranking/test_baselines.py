import pytest

from bench import retrieval


@pytest.mark.parametrize("name", retrieval.rankers())
def test_each_ranker_of_the_benchmark_recalls(fake, name):
    fake.store(["The kiln fires on Friday", "Bees swarm in May"], keep_separate=True)
    with retrieval.rankers()[name]:
        assert next(fake.recall("kiln fires")).text == "The kiln fires on Friday"
