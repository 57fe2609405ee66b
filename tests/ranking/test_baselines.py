from bench import retrieval


def test_the_benchmark_s_baseline_ranks_by_cosine_alone(fake):
    fake.store(["The kiln fires on Friday", "Bees swarm in May"], keep_separate=True)
    with retrieval.by_cosine():
        best = next(fake.recall("kiln fires", explain=True))
    assert best.text == "The kiln fires on Friday"
    assert set(best.explanation.signals) == {"cosine"}
