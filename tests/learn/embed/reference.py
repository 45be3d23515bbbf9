"""Both dialects' flow rules, written as plainly as they are stated: sets, searches, dense solves.

Each gives a row for each instruction of a generated function.
"""

import functools

import numpy as np

from learn.embed.generator import TYPES, Instruction, kind_of


def reachable(starts, edges):
    found, stack = set(), list(starts)
    while stack:
        if (node := stack.pop()) not in found:
            found.add(node)
            stack += edges(node)
    return found


def component_finder(nodes, edges):
    """Gives each node's strongly connected component, and an order with dependencies first."""
    below = {node: reachable([node], edges) for node in nodes}
    component = {
        node: frozenset(other for other in below[node] if node in below[other]) for node in nodes
    }
    return component, sorted(nodes, key=lambda node: len(below[node]))


def place_of(address):
    """The place, and whether the address is its base itself."""
    if isinstance(address, Instruction) and address.opcode == "getelementptr":
        return place_of(address.address)[0], False
    if isinstance(address, Instruction) and address.opcode == "load":
        return ("pointee", place_of(address.address)[0]), False
    return address, True


def dominance_frontiers(function):
    blocks = range(len(function.successors))
    frontiers = []
    for block in blocks:
        avoiding = reachable(
            [0], lambda at, block=block: [] if at == block else function.successors[at]
        )
        dominated = set(blocks) - avoiding | {block}
        joins = {target for at in dominated for target in function.successors[at]}
        frontiers.append(joins - (dominated - {block}))
    return frontiers


def memory_reads(function, place, frontiers):
    """For each read of the place, the weight of each write in what it reads."""
    accesses = [
        one
        for one in function.instructions
        if one.opcode != "getelementptr" and one.address and place_of(one.address)[0] == place
    ]
    last_write = {one.block: one for one in accesses if one.writes}
    merges = reachable(
        [at for block in last_write for at in frontiers[block]], lambda at: frontiers[at]
    )

    def inputs(block):
        """The writes, and the merges by their blocks, that are live at its predecessors' ends."""
        sites = merges | set(last_write)
        before = reachable(
            function.predecessors[block],
            lambda at: [] if at in sites else function.predecessors[at],
        )
        return [last_write.get(at, at) for at in before & sites]

    group, _ = component_finder(merges, lambda at: [one for one in inputs(at) if one in merges])

    @functools.cache
    def settle(value):
        """A write; a group with several distinct inputs, paired with them; or None."""
        if value not in merges:
            return value
        entering = {
            settle(one) for at in group[value] for one in inputs(at) if one not in group[value]
        } - {None}
        return (
            (group[value], frozenset(entering)) if len(entering) > 1 else next(iter(entering), None)
        )

    @functools.cache
    def weights(value):
        if not isinstance(value, tuple):
            return {} if value is None else {value: 1}
        mean = {}
        for part in value[1]:
            for write, weight in weights(part).items():
                mean[write] = mean.get(write, 0) + weight / len(value[1])
        return mean

    reads = {}
    for index, access in enumerate(accesses):
        if access.opcode == "store" and place_of(access.address)[1]:
            continue
        earlier = [one for one in accesses[:index] if one.writes and one.block == access.block]
        seen = earlier or ([access.block] if access.block in merges else inputs(access.block))
        reads[access] = weights(settle(seen[-1])) if seen else {}
    return reads


def default_rows(function, vectors):
    frontiers, reads = dominance_frontiers(function), {}
    for place in {place_of(one.address)[0] for one in function.instructions if one.address}:
        reads |= memory_reads(function, place, frontiers)
    row = {one: at for at, one in enumerate(function.instructions)}
    matrix, known = np.eye(len(row)), []
    for one in function.instructions:
        uses = [{value: 1} for value in one.operands if isinstance(value, Instruction)]
        uses += [reads[one]] if reads.get(one) else []
        for use in uses:
            for other, weight in use.items():
                matrix[row[one], row[other]] -= 0.2 * weight * min(1, 4 / len(uses))
        names = [one.opcode, *(("atomicrmw.add", "seq_cst") if one.opcode == "atomicrmw" else ())]
        leaves = sum(vectors[kind_of(value)] for value in one.operands if isinstance(value, str))
        known.append(
            sum(vectors[name] for name in names) + 0.5 * vectors[TYPES[one.type]] + 0.2 * leaves
        )
    return np.linalg.solve(matrix, np.array(known))


def ir2vec_writers(function):
    visited, writers = set(), {}

    def walk(root, address):
        visited.add(address)
        # LLVM's parser puts each new use at the front of the list.
        for user in reversed(function.instructions):
            for value in user.operands:
                if value is address and user.address is address and user not in visited:
                    if user.writes:
                        writers.setdefault(root, []).append(user)
                    else:
                        walk(root, user)

    for one in function.instructions:
        if isinstance(one.address, Instruction) and not {one, one.address} & visited:
            walk(one.address, one.address)
    return writers


def ir2vec_definitions(function, row, writers, user, operand):
    def may_reach(source, fences=()):
        if source.block == user.block and row[source] <= row[user]:
            return True
        stack = (
            list(function.successors[user.block]) if source.block == user.block else [source.block]
        )
        seen, limit = set(), 32
        while stack and not (source.block == user.block == 0):
            block = stack.pop()
            if block == user.block:
                return True
            if block not in seen and block not in fences:
                seen.add(block)
                if len(seen) == limit:
                    return True
                stack += function.successors[block]
        return False

    if operand not in writers:
        return [operand]
    candidates = [*(one for one in writers[operand] if one is not user and may_reach(one)), operand]
    if before := [one for one in candidates if one.block == user.block and row[one] < row[user]]:
        return [max(before, key=row.get)]
    later = [
        one
        for at, one in enumerate(candidates)
        if any(other.block == one.block for other in candidates[:at])
    ]
    firsts = [one for one in candidates if one not in later]
    return [
        one for one in firsts if may_reach(one, {other.block for other in firsts} - {one.block})
    ]


def ir2vec_rows(function, vectors):
    """None if a cycle's system is singular, or nearly."""
    weight = float(np.float32(0.2))
    row = {one: at for at, one in enumerate(function.instructions)}
    writers = ir2vec_writers(function)
    uses = {
        one: [
            other
            for value in one.operands
            if isinstance(value, Instruction)
            for other in ir2vec_definitions(function, row, writers, one, value)
        ]
        for one in row
    }
    component, order = component_finder(row, uses.get)
    solved = {}
    for members in (list(component[one]) for one in order if one not in solved):
        rounded = (
            (lambda value: np.trunc(value * 10) / 10) if len(members) > 1 else (lambda value: value)
        )
        matrix, known = np.eye(len(members)), []
        for at, one in enumerate(members):
            value = rounded(vectors[one.opcode] + 0.5 * vectors[TYPES[one.type]])
            value = value + weight * sum(
                vectors[kind_of(leaf)] for leaf in one.operands if isinstance(leaf, str)
            )
            known.append(
                rounded(
                    value + weight * sum(solved[other] for other in uses[one] if other in solved)
                )
            )
            for other in set(uses[one]) & set(members) if len(members) > 1 else ():
                matrix[at, members.index(other)] -= weight
        if np.linalg.cond(rounded(matrix)) > 1e6:
            return None
        solved |= dict(zip(members, np.linalg.solve(rounded(matrix), np.array(known)), strict=True))
    return np.array([solved[one] for one in function.instructions])
