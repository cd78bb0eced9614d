"""A tree for people to read: wording, text and pictures."""

from ftree.display.dot import to_dot
from ftree.display.nested import to_dict
from ftree.display.rule_list import Condition, Rule, rules
from ftree.display.svg import to_svg
from ftree.display.text import to_text

__all__ = ["Condition", "Rule", "rules", "to_dict", "to_dot", "to_svg", "to_text"]
