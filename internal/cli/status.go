package cli

func statusCommands() []*command { return nil }
