"""The cache of a function or a network: templates that serve ranges of sizes, and their latest bindings.

It takes no lock. Two threads may both make the same plan, and then one of the two is dropped.
"""

cimport cython
from libc.stdint cimport int64_t

from acl.core.sizes cimport Binding, Tape

from collections import OrderedDict

cdef enum:
    # Of so many arrivals in a full cache, one counts as used.
    ADMISSION_PERIOD = 16


@cython.final
cdef class Recent:
    """Drops the least recently used. Once it is full, most arrivals are the next to go unless they are used
    again, so a cycle that is too long for it still finds most of what fits."""

    def __init__(self, int64_t most_items, int64_t most_bytes):
        self.items, self.most_items, self.most_bytes = OrderedDict(), most_items, most_bytes
        self.touch = self.items.move_to_end

    cpdef object get(self, key):
        item = self.items.get(key)
        if item is None:
            return None
        self.move(key, True)
        return (<tuple>item)[0]

    cdef int move(self, key, bint is_latest) except -1:
        try:
            self.touch(key, is_latest)
        except KeyError:  # Hashing a key may run Python, during which another thread can drop it.
            pass
        return 0

    cpdef list put(self, key, value, int64_t nbytes):
        """Returns the keys that are dropped. The newcomer always stays."""
        cdef list dropped = [], replaced = [self.items.pop(key, (None, 0))]
        self.nbytes += nbytes - <int64_t>replaced[0][1]
        while self.items and (len(self.items) >= self.most_items or self.nbytes > self.most_bytes):
            old_key, item = self.items.popitem(False)
            self.nbytes -= <int64_t>item[1]
            dropped.append(old_key)
            replaced.append(item)  # Freeing may run Python code, and so waits until the end.
        self.items[key] = value, nbytes
        self.arrivals += 1
        if dropped and self.arrivals % ADMISSION_PERIOD:
            self.move(key, False)
        return dropped


@cython.final
@cython.internal
cdef class Family:
    """The templates for calls that differ only in their words, and what has been seen of those."""

    cdef list tapes, first_words, groups

    cdef Tape new_tape(self, list words, varying):
        """Words that have varied become sizes, one for all that have always been equal. 0 and 1 stay as they
        are, since nearly every kernel treats them apart."""
        if self.first_words is None:
            self.first_words, self.groups = words, [0 if varies else -1 for varies in varying]
        firsts, sources = {}, []
        for index, word in enumerate(words):
            if self.groups[index] >= 0 or word != self.first_words[index]:
                history = self.groups[index], self.first_words[index], word
                self.groups[index] = firsts.setdefault(history, index)
            sources.append(self.groups[index] if abs(word) > 1 else -1)
        return Tape(words, sources)


@cython.final
cdef class PlanCache:
    """A template has `_bound(binding)`, which gives one of its own kind or None, and `_nbytes()`."""

    def __init__(self, Recent bound not None, Recent templates not None):
        self.bound, self.templates, self.families = bound, templates, {}

    cpdef object bind(self, family, bytes words):
        """A template of the family, bound to these 64-bit words; or None."""
        cdef Family known = self.families.get(family)
        cdef Binding binding
        cdef Tape tape
        cdef list tapes = [] if known is None else known.tapes
        for tape in tapes:
            binding = tape.replay(<const int64_t *><const char *>words)
            template = None if binding is None else self.templates.get((family, tape))
            if template is not None and (bound := template._bound(binding) if tape.is_symbolic else template):
                if tape is not tapes[0]:
                    known.tapes = [tape] + [other for other in known.tapes if other is not tape]
                return bound
        return None

    def trace(self, family, list words, varying, lower):
        """Make a template by `lower(tape)`, and keep it. `varying` says which words are expected to vary."""
        cdef Family known = self.families.get(family) or Family()
        cdef Tape tape = known.new_tape(words, varying)
        with tape:
            template = lower(tape)
        known = self.families.setdefault(family, known)
        known.tapes = [tape, *(known.tapes or ())]
        nbytes = template._nbytes() + tape.room * (sizeof(tape.code[0]) + sizeof(tape.values[0]))
        for old_family, old_tape in self.templates.put((family, tape), template, nbytes):
            if (known := self.families.get(old_family)) is not None:
                known.tapes = [other for other in known.tapes if other is not old_tape]
                if not known.tapes:
                    del self.families[old_family]
        return template._bound(tape.bind(words)) if tape.is_symbolic else template
