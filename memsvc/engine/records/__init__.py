"""Operations on stored records that several RPCs share.

`memsvc.api.records` explains what records, wordings, sightings and edits are.
"""
