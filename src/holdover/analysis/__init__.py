"""Every judgement of users' text and of command output, made once. It is pure, and each verdict names its rule."""
