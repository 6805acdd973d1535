module accelplan

go 1.24
