uint8 action_type
string polygon_name
