"""The Go binding beside the same calls from C."""

from _go_and_rust import compare_with_c, go_program

if __name__ == "__main__":
    compare_with_c("Go", go_program())
