"""Answer a library's questions about the CPU as another CPU would. Use it in a child process only.

The library is a copy in which each such question is an invalid instruction, and
`simulation/trapped_copy.py` makes it. The handler of SIGILL gives the answer, and steps over the
instruction.
"""

import ctypes
import signal
from collections.abc import Mapping, Sequence

CPUID, XGETBV, SYSCALL = 0x06, 0x07, 0x0E
"""Bytes that begin no instruction in 64-bit code. Each marks one kind of question."""

_RDI, _RSI, _RBX, _RDX, _RAX, _RCX, _RSP, _RIP = 8, 9, 11, 12, 13, 14, 15, 16
_REGISTERS_OFFSET = 40
"""Where Linux's `ucontext_t` has the registers. The numbers above are their places there."""
_ARCH_PRCTL, _GET_PERMITTED_STATE, _REQUEST_STATE = 158, 0x1022, 0x1023
_SA_SIGINFO = 4
_ALL_BITS = 0xFFFFFFFF

_Handler = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
_installed: list[object] = []
"""A handler must live as long as the process."""


class _Action(ctypes.Structure):
    _fields_ = (
        ("handler", _Handler),
        ("mask", ctypes.c_char * 128),
        ("flags", ctypes.c_int),
        ("restorer", ctypes.c_void_p),
    )


def install(answers: Mapping[str, Sequence[int]]) -> None:
    """`answers` has eax, ebx, ecx and edx by "leaf" or by "leaf.subleaf". Others are zero."""
    libc = ctypes.CDLL(None)
    real_syscall = ctypes.cast(libc.syscall, ctypes.c_void_p).value or 0

    def answer(_signal: int, _info: int, context: int) -> None:
        saved = (ctypes.c_uint64 * (_RIP + 1)).from_address(context + _REGISTERS_OFFSET)
        mark = ctypes.c_ubyte.from_address(saved[_RIP]).value
        if mark == CPUID:
            leaf, subleaf = saved[_RAX] & _ALL_BITS, saved[_RCX] & _ALL_BITS
            words = answers.get(f"{leaf}") or answers.get(f"{leaf}.{subleaf}", (0, 0, 0, 0))
            saved[_RAX], saved[_RBX], saved[_RCX], saved[_RDX] = words
            saved[_RIP] += 2
        elif mark == XGETBV:  # The system saves every kind of register, so CPUID alone decides.
            saved[_RAX], saved[_RDX] = _ALL_BITS, 0
            saved[_RIP] += 3
        elif mark != SYSCALL:
            # This CPU really lacks the instruction. On its second try the process ends.
            libc.signal(signal.SIGILL, None)
        elif saved[_RDI] == _ARCH_PRCTL and saved[_RSI] in (_GET_PERMITTED_STATE, _REQUEST_STATE):
            # oneDNN asks Linux for leave to use AMX's tiles. Grant it, and return to the caller.
            if saved[_RSI] == _GET_PERMITTED_STATE:
                ctypes.c_uint64.from_address(saved[_RDX]).value = _ALL_BITS
            saved[_RAX], saved[_RIP] = 0, ctypes.c_uint64.from_address(saved[_RSP]).value
            saved[_RSP] += 8
        else:
            saved[_RIP] = real_syscall

    _installed.append(handler := _Handler(answer))
    libc.sigaction(signal.SIGILL, ctypes.byref(_Action(handler, flags=_SA_SIGINFO)), None)
