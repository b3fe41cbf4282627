package doctor

func (c *checkup) checkUsage() {}
