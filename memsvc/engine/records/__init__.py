"""Operations on stored records that several RPCs share."""
