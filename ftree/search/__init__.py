"""What the stages stand on: the rows at one depth of a growing tree, and searches among them."""
