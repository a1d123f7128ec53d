"""The paper's network, and the selectors that rival WaSS."""
