"""What a short English note states and how two notes differ, by rules alone.

`reading` turns a text into words that carry meaning, `pairing` matches the words of two texts,
and `guards` and `order` name the first difference that rules out their being one fact.
"""
