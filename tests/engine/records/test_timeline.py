from memsvc.v1.memory_pb2 import EventKind

LONG = " ".join(
    f"Bed {number} was dug over and raked before the frost came." for number in range(9)
)


def events(client, memory_id):
    return [
        (EventKind.Name(each.kind).removeprefix("EVENT_KIND_"), each.text, each.source, each.count)
        for each in client.get(memory_id, timeline=True).timeline
    ]


def test_each_event_has_its_own_source_and_time(fake, clock):
    old = fake.store(["Tartu", "Tartu"], key="depot", source="ana").results[0].id
    clock.advance(days=1)
    live = fake.store("Nrava", key="depot", source="bo").results[0].id
    clock.advance(days=1)
    fake.update(live, text="Narva!", source="cy")
    clock.advance(days=1)
    fake.update(live, text="Narva")
    clock.advance(days=1)
    fake.store("Narva", key="depot", source="di")
    assert events(fake, live) == [
        ("SAID", "Narva", "di", 1),
        ("EDITED", "Narva", "", 1),
        ("EDITED", "Narva!", "cy", 1),
        ("SAID", "Nrava", "bo", 1),
        ("REPLACED", "Tartu", "bo", 1),
        ("SAID", "Tartu", "ana", 2),
    ]
    times = [each.occurred_at.seconds for each in fake.get(live, timeline=True).timeline]
    assert [(time - times[-1]) // 86_400 for time in times] == [4, 3, 2, 1, 1, 0]
    assert events(fake, old) == events(fake, live)[-2:]
    assert not fake.get(live).timeline


def test_an_editor_who_repeats_the_words_did_both(fake, clock):
    memory_id = fake.store("Green", source="ana").results[0].id
    fake.update(memory_id, text="Blue", source="bo")
    fake.store("Blue", source="bo")
    assert events(fake, memory_id) == [
        ("SAID", "Blue", "bo", 1),
        ("EDITED", "Blue", "bo", 1),
        ("SAID", "Green", "ana", 1),
    ]


def test_nobody_is_said_to_have_written_what_fading_left(fake, clock):
    memory_id = fake.store(LONG, source="ana").results[0].id
    clock.advance(days=31)
    fake.decay()
    faded = ("FADED", fake.get(memory_id).text, "", 1)
    assert events(fake, memory_id) == [faded, ("SAID", LONG, "ana", 1)]
    fake.set_policy(keep_originals=False)
    fake.decay()
    assert events(fake, memory_id) == [faded, ("SAID", "", "ana", 1)]


def test_a_timeline_survives_export_and_import(fake, clock):
    memory_id = fake.store("Green", source="ana").results[0].id
    clock.advance(days=1)
    fake.update(memory_id, text="Blue", source="bo")
    before, items = fake.get(memory_id, timeline=True).timeline, list(fake.export())
    fake.forget(all=True)
    fake.import_(items)
    assert fake.get(memory_id, timeline=True).timeline == before


def test_a_forgotten_source_leaves_the_timeline(fake):
    fake.store("Tartu", key="depot", source="ana")
    live = fake.store("Nrava", key="depot", source="bo").results[0].id
    fake.update(live, text="Narva", source="cy")
    fake.forget(source="ana")
    fake.forget(source="bo")
    assert events(fake, live) == [("EDITED", "Narva", "cy", 1)]


def test_a_timeline_says_where_it_is_cut(fake):
    for number in range(150):
        memory_id = fake.store("a" * 2001, source=str(number)).results[0].id
    cut = fake.get(memory_id, timeline=True)
    assert cut.timeline_omitted == 150 - len(cut.timeline) > 0
    assert all(event.shortened for event in cut.timeline)

    whole = fake.get(fake.store("b" * 2000).results[0].id, timeline=True)
    assert (whole.timeline_omitted, whole.timeline[0].shortened) == (0, False)
