"""How results are shown to a person.

A result whose `show` takes only a few lines stays beside its command. The others are here, with the
pieces that several results share.
"""
