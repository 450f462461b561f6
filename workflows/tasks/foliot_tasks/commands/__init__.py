"""The commands. Their modules import little, since `foliot --help` loads them all."""
