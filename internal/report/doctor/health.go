package doctor

func (c *checkup) checkHealth() {}
