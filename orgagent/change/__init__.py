"""Operations, the gate, the writer and the journal: the only code that changes an Org file."""
