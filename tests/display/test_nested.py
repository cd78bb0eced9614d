import ftree
from tests.handmade import branch, chain, every_feature, leaf, stump, tree_of


def test_to_dict_nests_as_the_textbooks_do():
    flippers = branch("flippers", [(0,), (1,)], [leaf(1, 0), leaf(0, 2)])
    fish = tree_of(branch("no surfacing", [(0,), (1,)], [leaf(2, 0), flippers]))
    assert ftree.to_dict(fish) == {"no surfacing": {0: "a", 1: {"flippers": {0: "a", 1: "b"}}}}
    assert ftree.to_dict(stump(5, 0)) == {"x": {"<= 5 or missing": "a", "> 5": "b"}}
    assert ftree.to_dict(tree_of(leaf(0, 1))) == "b"
    assert list(ftree.to_dict(every_feature())["色泽"]) == [("it's", "青绿"), "", "c:\n"]
    assert list(ftree.to_dict(chain(5000))["x"]) == ["<= 0.5", "> 0.5"]
