Sys.sleep(36000)
