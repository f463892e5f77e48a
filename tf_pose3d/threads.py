"""Work on several cores, a few items ahead of the reader, so that memory stays flat."""

import collections
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor


def in_order[T, R](work: Callable[[T], R], items: Iterable[T], workers: int) -> Iterator[Future[R]]:
    ahead: collections.deque[Future[R]] = collections.deque()
    with ThreadPoolExecutor(workers) as pool:
        for item in items:
            ahead.append(pool.submit(work, item))
            if len(ahead) > 2 * workers:
                yield ahead.popleft()
        yield from ahead
