"""What the pages call the methods and the data sets."""

PUBLISHED = ("ALL", "RND", "MN", "PADA", "OSS", "WaSS")  # the paper's six selectors
RIVALS = ("NN-vote", "UOT-select")  # selectors that it lacks
CONTROLS = ("target-only", "untrained")  # methods that use no source

DATASET_TITLES = {
    "fashion-sample": "Fashion-MNIST sample", "fashion-mnist": "Fashion-MNIST",
    "cifar10": "CIFAR-10", "cifar100": "CIFAR-100", "pacs": "PACS", "office31": "Office-31",
    "office-home": "Office-Home", "visda": "VisDA-2017",
}  # fmt: skip
