"""Commands that help a person write a manifest. Only these, and the recorder, edit one."""
