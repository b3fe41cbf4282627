package cli

func jobCommands() []*command { return nil }
