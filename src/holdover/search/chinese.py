"""What a search needs to know of Chinese: the words with which a question is put, in both scripts."""

import re

_WORDS = """
    為什麼 为什么 什麼 什么 怎麼 怎么 如何 哪些 哪裡 哪里 是否 時候 时候 之前 之後 之后 當時 当时 我們 我们 你們 你们
    沒有 没有 還有 还有 這個 这个 那個 那个 一個 一个 可以 原因 的 了 是 嗎 吗 呢 吧 那 這 这 被 把 就 但 裡 跟
"""
STOP_WORDS = re.compile("|".join(_WORDS.split()))
"""It finds them within a run of characters, the longer ones first."""
