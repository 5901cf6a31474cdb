from concurrent.futures import ThreadPoolExecutor

import pytest
from support.doubles import NotingScheduler

import acl


class Subclass(acl.OpenMPScheduler):
    """Takes the path of users' schedulers, on OpenMP's threads."""


@pytest.fixture(params=["openmp", "subclass", "single", "executor", "user", "interceptor"])
def scheduler(request):
    """Each kind of scheduler, with 4 threads where it can have them."""
    with ThreadPoolExecutor(3) as pool:
        yield {
            "openmp": acl.OpenMPScheduler(4),
            "subclass": Subclass(4),
            "single": acl.SingleThreadScheduler(),
            "executor": acl.ExecutorScheduler(pool, num_threads=4),
            "user": NotingScheduler(4),
            "interceptor": acl.InterceptorScheduler(acl.OpenMPScheduler(4)),
        }[request.param]
