pause(36000);
