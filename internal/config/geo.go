package config

const maxGeoFileSize = 512 << 20

// readGeo reads clients.geo_files. It comes before any condition.
func (c *conditionReader) readGeo(names []value) {
	for _, v := range names {
		path, file := c.dir.readNamed(c.report, v, maxGeoFileSize)
		if path == "" {
			c.geoBroken = true
		} else if err := c.geo.Add(file.Data); err != nil {
			c.geoBroken = true
			c.report.Errorf(v, "%q %v", path, err)
		}
	}
}

// needGeo reports a setting, if it is given, that no database can answer.
func (c *conditionReader) needGeo(v value, answered bool) {
	if v.Given() && !answered && !c.geoBroken {
		c.report.Errorf(v, "%q needs a database that knows this of an address: list one in MaxMind's format in clients.geo_files", v.Text)
	}
}
