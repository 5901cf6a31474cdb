"""A kernel and a scheduler as users write them, which note what is asked of them."""

import threading

import acl


class NotingKernel(acl.Kernel):
    name = "NotingKernel"

    def __init__(self, *dimensions, mws=1):
        self.window, self.mws, self.calls = acl.Window(dimensions), mws, []

    def get_mws(self, cpu_info, thread_count):
        return self.mws

    def run(self, window, info):
        self.calls.append((window, info, threading.get_ident()))

    def run_op(self, pack, window, info):
        self.run(window, info)

    @property
    def windows(self):
        return sorted((window for window, _, _ in self.calls), key=list)


class NotingScheduler(acl.Scheduler):
    """Only the two methods that are required. `batches` holds each call's number of workloads."""

    def __init__(self, threads=3):
        self.threads, self.batches = threads, []

    def num_threads(self):
        return self.threads

    def run_workloads(self, workloads):
        self.batches.append(len(workloads))
        for index, workload in enumerate(workloads):
            workload(acl.ThreadInfo(index % self.threads, self.threads))
